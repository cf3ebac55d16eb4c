# Le Her, which Waldegrave solved in 1713: the first player wins 11327/22100.
game: stop
players: 2
rules:
  lives: 1
  ranks: 13
  ties: first_loses
steps: 3_000_000
