"""The football that is set by hand, not learned. A model's manifest records it, so a change makes a new version."""

from msgspec import Struct


class Rules(Struct, frozen=True):
    """Lengths are metres, speeds m/s, and values goals."""

    # Reading a scene.
    horizon: float = 70.0  # a player further from the ball has no part in the moment
    keeper_horizon: float = 40.0  # a keeper further from the ball has time to get back to his line
    offside_margin: float = 0.5  # level is onside
    offside_doubt: float = 2.0  # frames are not exact, so offside grows from doubtful to sure over this length
    offside_called: float = 0.992  # the chance that a pass to a team-mate who is surely offside loses the ball
    pressure: float = 3.0  # an opponent this close puts the player under pressure
    ball_speed: float = 14.0
    running_speed: float = 7.0
    momentum: float = 0.7  # seconds for which a running player carries on before he can turn

    # Aims.
    carry_length: float = 5.0
    take_on_length: float = 3.0
    clearance_length: float = 25.0
    real_carry: float = 3.0  # a shorter carry only settles the ball
    stray: float = 15.0  # an aim this far from the ball's path is as likely wrong as right
    confident: float = 0.5  # an aim that is less sure stays out of regret ratings, and its pass off the lists

    # Options.
    shortest_pass: float = 2.0
    longest_pass: float = 65.0
    longest_throw: float = 35.0
    longest_header: float = 25.0
    beside: float = 5.0  # a pass that is aimed this close to a team-mate is to him
    shortest_run: float = 6.5  # a team-mate can run this far onto any pass,
    run_per_metre: float = 0.35  # and this much further for each metre of its length,
    longest_run: float = 22.0  # up to this
    in_front: float = 4.0  # how far ahead of a team-mate a pass in front of him is aimed
    through: float = 10.0  # and one into space
    sprint: float = 3.0  # from this speed a team-mate is making a run
    duel_range: float = 4.0  # an opponent this close can be taken on
    clearing_limit: float = 70.0  # nobody clears beyond this x
    shot_range: float = 35.0
    shot_opening: float = 0.13  # radians between the posts; from wider, players hardly ever shoot
    penalty_xg: float = 0.78

    # Pitch control, which the chance of keeping the ball starts from.
    head_start: float = 3.0  # a receiver knows where the ball is going, which is worth this much of a race
    interception: float = 0.55  # the chance that an opponent right in the lane cuts out a pass along the ground
    unseen_marker: float = 6.0  # how far beyond the edge of the view the nearest opponent is taken to stand

    # The moment that an action leads to.
    run_on: float = 0.6  # the share of their velocity that players keep while the ball travels
    closing_speed: float = 1.5  # of opponents towards where it arrives
    keeper_speed: float = 3.0  # of the keeper towards his place for a shot from there
    carry_seconds: float = 1.0

    # Judging a choice. A shot must be chosen more often than other options to have been on: xG is learned from the
    # shots that players chose to take, so it flatters those that they passed up.
    min_propensity: float = 0.01
    min_shot_propensity: float = 0.3
    sure: float = 2.0  # standard deviations among the ensemble's members that an option's lead must outlast
    near_tie: float = 0.03  # of the stakes; an option this close to the choice counts as partly beaten
    stakes_floor: float = 0.01  # what is at stake in a moment is this plus the size of its value

    # Lists and sentences. A gap counts if it is large, or large for the stakes and more than a trifle.
    large_gap: float = 0.03
    large_for_stakes: float = 0.6
    trifle: float = 0.008
    hopeless: float = 0.05  # a pass that arrived against a smaller chance than this had a wrong frame
    cheap: float = 0.5  # a ball that players keep less often than this was not given away cheaply
    costly: float = 0.011  # a giveaway's keep probability times the danger that came of it
    punished_within: float = 15.0  # seconds in which what the opponent makes of a giveaway is put down to it
    clear_chance: float = 0.15  # the least that a clear chance is worth
    clear_gap: float = 0.08  # and the least by which it is surely better
    promise_kept: float = 0.8  # a move that made this share of what the better option promised is no mistake
    much_added: float = 0.09  # by a good move
    closing_minutes: float = 85.0  # from this minute a team that leads may keep the ball instead of attacking

    @property
    def receiving(self) -> float:
        """A pass is said to be for the nearest team-mate if he is this close to its aim."""
        return self.through + 1


RULES = Rules()
