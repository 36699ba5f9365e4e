"""Rewards, the aim, and the critic that offline reinforcement learning fits (Pulis 2023, chapter 4)."""
