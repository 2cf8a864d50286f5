"""NMEA 0183 input and output: own ship's instruments, AIS and radar."""
