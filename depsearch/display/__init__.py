"""Trees and reports for people to look at, in the terminal and as HTML or SVG."""
