"""The paper's study: its comparison learners and its statistics."""
