"""SBP and NMEA bytes to fixes."""
