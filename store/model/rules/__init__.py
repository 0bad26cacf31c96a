"""The deciding half of the model: given the state, return facts or refuse."""
