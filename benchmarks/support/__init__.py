"""Scenarios and mock devices that the benchmarks and the tests share."""
