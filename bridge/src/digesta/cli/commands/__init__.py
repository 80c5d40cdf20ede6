"""One module for each command. They import heavy libraries late, so that --help is quick."""
