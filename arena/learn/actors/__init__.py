"""Players that keep what they meet, for a learner."""
