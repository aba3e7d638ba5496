"""Events and people's answers to incidents."""
