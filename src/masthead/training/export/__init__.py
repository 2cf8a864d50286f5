"""Export to ONNX, quantization and validation."""
