"""Tables in; rankings, a page and figures out. Imports nothing else of the project."""
