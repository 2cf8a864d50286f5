"""Groups detected lights into vessels, and classifies each vessel's status and aspect."""
