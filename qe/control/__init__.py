"""Statements about the connection itself: USE, SET, PREPARE, KILL and transactions."""
