"""What all games share: tables, cards, chance, seats, and the compiled loops over them."""
