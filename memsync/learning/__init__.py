"""Learns from outcomes which items and reasons help, and keeps only what loses no canary."""
