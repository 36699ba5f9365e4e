"""What many decisions say of a player, a team or a competition."""
