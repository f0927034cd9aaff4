"""The methods, in a folder for each family. `base` holds what they share."""
