"""The ground that the four games share: cards, seats, lives, rewards and truncation."""

from fractions import Fraction


def pack(ranks=10):
    return [f"{rank}{suit}" for rank in range(1, ranks + 1) for suit in "DCSB"]


def rank(card):
    return int(card[:-1])


def reported(seen, kind, **fields):
    """The engine's events of one kind, for what chance decided in them."""
    return [event for event in seen if event["type"] == kind and fields.items() <= event.items()]


class Referee:
    """`seen` is always the engine's events of the same step, and `events` the referee's own."""

    prize = 1  # for the last player left

    def __init__(self, players, rules, setup, seen):
        self.players, self.rules = players, rules
        self.dealer = setup.get("dealer", reported(seen, "shuffle")[0]["dealer"])
        self.stacked = list(setup.get("deck", []))
        self.playing = set(range(players))
        self.steps, self.over, self.truncated = 0, False, False
        self.events, self.paid = [], {}
        self.begin(setup, seen)
        self.entrants = len(self.playing)

    def announce(self, kind, **fields):
        self.events.append({"type": kind, **fields})

    def seats_after(self, seat):
        """Every seat in playing order, `seat` last."""
        return [(seat + step) % self.players for step in range(1, self.players + 1)]

    def movers(self):
        return [] if self.over else [self.turn]

    def play(self, actions, seen):
        """One step, with an action for each mover. Returns the rewards of those paid in it."""
        earlier, self.events = set(self.paid), []
        self.step(actions, seen)
        self.steps += 1
        if len(self.playing) == 1:
            (last,) = self.playing
            self.paid[last], self.over = self.prize, True
            self.announce("end", last=last, truncated=False)
        elif self.steps == self.rules.get("max_steps", 1_000_000):
            share = Fraction(-sum(self.paid.values()), len(self.playing))
            self.paid |= dict.fromkeys(self.playing, share)
            self.over = self.truncated = True
            self.announce("end", last=None, truncated=True)
        return {seat: reward for seat, reward in self.paid.items() if seat not in earlier}

    def put_out(self, seat):
        self.playing.remove(seat)
        self.paid[seat] = Fraction(-self.prize, self.entrants - 1)
        self.announce("out", seat=seat)


class LivesReferee(Referee):
    def hand_out_lives(self, setup):
        each = self.rules.get("lives", 3)
        self.lives = list(setup.get("lives", [each] * self.players))
        self.pot = max(0, each * self.players - sum(self.lives))

    def living(self):
        return [seat for seat in range(self.players) if self.lives[seat]]

    def next_living(self, seat):
        return next(other for other in self.seats_after(seat) if self.lives[other])

    def pay(self, seat, to, amount):
        """To another seat, or with None to the pot."""
        self.lives[seat] -= amount
        if to is None:
            self.pot += amount
        else:
            self.lives[to] += amount
        self.announce("lives", seat=seat, to=to, amount=amount)

    def put_out_the_dead(self):
        for seat in sorted(self.playing - set(self.living())):
            self.put_out(seat)

    def shuffle(self):
        self.unseen = pack(self.rules.get("ranks", 10))
        self.turned = []
        self.announce("shuffle", dealer=self.dealer)

    def take(self, card):
        """Accept the next card of the deck: the set-up's if it named one, and never one already drawn."""
        if self.stacked:
            assert card == self.stacked.pop(0)
        self.unseen.remove(card)
        self.turned.append(card)
        return card

    def pass_the_deal(self):
        self.stacked = []
        self.dealer = self.next_living(self.dealer)

    def view(self, seat):
        return {"dealer": self.dealer, "lives": self.lives, "pot": self.pot}
