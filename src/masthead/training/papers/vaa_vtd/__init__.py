"""The lights paper's two-stage classifier: viewing angle assessment, then vessel type."""
