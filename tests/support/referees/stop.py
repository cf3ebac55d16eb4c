from referees.common import LivesReferee, rank, reported


class StopReferee(LivesReferee):
    def begin(self, setup, seen):
        self.king = self.rules.get("ranks", 10)
        self.hand_out_lives(setup)
        self.playing = set(self.living())
        assert self.dealer in self.playing
        self.deal(seen)

    def deal(self, seen):
        self.shuffle()
        self.order = [seat for seat in self.seats_after(self.dealer) if self.lives[seat]]
        self.held, self.calls, self.turn = {}, {}, self.order[0]
        for seat in self.order:
            self.held[seat] = [self.take(reported(seen, "deal", seat=seat)[0]["card"])]
            self.announce("deal", seat=seat, card=self.card(seat))

    def card(self, seat):
        return self.held[seat][-1]

    def legal(self, seat):
        return [0, 1]

    def step(self, actions, seen):
        seat = self.turn
        self.calls[seat] = ("keep", "swap")[actions[seat]]
        self.announce("call", seat=seat, call=self.calls[seat])
        if self.calls[seat] == "swap" and seat == self.dealer:
            self.swap_with_stock(seat, seen)
        elif self.calls[seat] == "swap":
            self.swap(seat, self.next_living(seat))
        waiting = [seat for seat in self.order if seat not in self.calls]
        if waiting:
            self.turn = waiting[0]
        else:
            self.showdown(seen)

    def receive(self, seat, card):
        self.announce("exchange", seat=seat, gave=self.card(seat), got=card)
        self.held[seat].append(card)

    def swap(self, seat, neighbour):
        mine, his = self.card(seat), self.card(neighbour)
        if rank(his) == self.king:
            self.calls[neighbour] = "stop"
            self.announce("stop", seat=neighbour, card=his)
        else:
            self.receive(seat, his)
            self.receive(neighbour, mine)

    def swap_with_stock(self, seat, seen):
        (event,) = reported(seen, "stock_king") + reported(seen, "exchange")
        top = self.take(event.get("card") or event["got"])
        if rank(top) == self.king:
            self.announce("stock_king", seat=seat, card=top)
        else:
            self.receive(seat, top)

    def showdown(self, seen):
        for seat in self.order:
            self.announce("showdown", seat=seat, card=self.card(seat))
        lowest = min(rank(self.card(seat)) for seat in self.order)
        losers = [seat for seat in self.order if rank(self.card(seat)) == lowest]
        if self.rules.get("ties") == "first_loses":
            losers = losers[:1]
        if any(self.lives[seat] > 1 or seat not in losers for seat in self.order):
            for seat in losers:
                self.pay(seat, None, 1)
        self.put_out_the_dead()
        if len(self.playing) > 1:
            self.pass_the_deal()
            self.deal(seen)

    def view(self, seat):
        return super().view(seat) | {
            "held": [rank(card) for card in self.held.get(seat, [])],
            "calls": [self.calls.get(each) for each in range(self.players)],
        }
