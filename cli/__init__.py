"""The `prosodykit` command: one file a subcommand, which parses, calls one library function and prints."""
