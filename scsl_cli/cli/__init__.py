"""The commands: parse, call, print. Heavy imports wait inside them, so --help is quick."""
