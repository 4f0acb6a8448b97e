"""The program: command line, configuration, start-up and HTTP."""
