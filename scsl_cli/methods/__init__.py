"""One module per method. `core` holds what they share; `registry` names them."""
