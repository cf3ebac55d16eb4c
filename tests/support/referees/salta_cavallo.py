from referees.common import LivesReferee, rank, reported

SEATS_AWAY = {8: -1, 9: 2, 10: 1}  # Fante, Cavallo, Re


class SaltaReferee(LivesReferee):
    def begin(self, setup, seen):
        self.hand_out_lives(setup)
        self.begin_deal()

    def begin_deal(self):
        self.shuffle()
        self.turn = self.next_living(self.dealer)

    def legal(self, seat):
        return [0]

    def step(self, actions, seen):
        seat, card = self.turn, self.take(reported(seen, "card")[0]["card"])
        self.announce("card", seat=seat, card=card)
        receiver = (seat + SEATS_AWAY.get(rank(card), 0)) % self.players
        if rank(card) == 1:
            self.pay(seat, None, 1)
        elif receiver != seat:
            self.pay(seat, receiver, 1)
        if len(self.living()) == 1:
            self.put_out_the_dead()
        elif len(self.turned) == 40:
            self.pass_the_deal()
            self.begin_deal()
        else:
            self.turn = self.next_living(seat)

    def view(self, seat):
        return super().view(seat) | {"turned": self.turned}
