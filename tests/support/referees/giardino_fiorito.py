from referees.common import LivesReferee, rank, reported

FLOWERS = ["margherite", "rose", "girasoli", "begonie"]
ON_SIDE_0 = {
    "margherite": lambda card: rank(card) <= 5,
    "rose": lambda card: rank(card) % 2 == 1,
    "girasoli": lambda card: card[-1] in "SB",
    "begonie": lambda card: rank(card) in (1, 2, 3, 7, 8),
}


def side_of(card, flower):
    if card in ("1B", "10D"):
        return None
    return 0 if ON_SIDE_0[flower](card) else 1


class GiardinoReferee(LivesReferee):
    def begin(self, setup, seen):
        self.hand_out_lives(setup)
        self.playing = set(self.living())
        self.begin_flower(setup.get("flower", "margherite"))
        for card in self.stacked[:5]:
            self.unseen.remove(card)
        del self.stacked[:5]

    def begin_flower(self, flower):
        self.flower, self.have_bet, self.reshuffled = flower, set(), False
        self.announce("flower", flower=flower)
        self.shuffle()
        self.turn = self.next_living(self.dealer)

    def legal(self, seat):
        most = min(3, self.lives[seat], self.lives[self.next_living(seat)])
        return [3 * side + stake - 1 for side in (0, 1) for stake in range(1, most + 1)]

    def step(self, actions, seen):
        seat, opponent = self.turn, self.next_living(self.turn)
        side, stake = actions[seat] // 3, actions[seat] % 3 + 1
        self.have_bet.add(seat)
        self.announce("bet", seat=seat, side=side, stake=stake)
        card = self.take(reported(seen, "card")[0]["card"])
        true_side = side_of(card, self.flower)
        self.announce("card", seat=seat, card=card, side=true_side)
        if true_side is None:
            self.pay(seat, None, stake)
        elif true_side == side:
            self.pay(opponent, seat, stake)
        else:
            self.pay(seat, opponent, stake)
        self.put_out_the_dead()
        if len(self.playing) > 1:
            self.go_on()

    def go_on(self):
        self.turn = self.next_living(self.turn)
        if len(self.turned) < 35 and not self.reshuffled:
            return
        if self.playing <= self.have_bet:
            self.pass_the_deal()
            self.begin_flower(FLOWERS[(FLOWERS.index(self.flower) + 1) % 4])
        elif len(self.turned) == 35:
            self.stacked, self.reshuffled = [], True
            self.shuffle()

    def view(self, seat):
        return super().view(seat) | {
            "flower": self.flower,
            "turned": self.turned,
            "yet_to_bet": [each in self.playing - self.have_bet for each in range(self.players)],
        }
