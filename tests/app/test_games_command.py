from cli import trevite
from tables import GAMES, MAX_PLAYERS, started


def test_the_list_says_that_salta_cavallo_alone_has_no_decisions():
    headings = [line for line in trevite("games").out.splitlines() if line.split(":")[0] in GAMES]
    assert [line.split(":")[0] for line in headings] == GAMES
    assert [line.endswith("no decisions") for line in headings] == [False, False, True, False]


def test_one_game_is_shown_with_its_options():
    out = trevite("games", "Stop").out
    assert "--rule lives=  (1 to 9; default 3)" in out
    assert "Manaccia" not in out


def test_the_json_describes_what_the_environments_give():
    games = {game["name"]: game for game in trevite("games", "--json").json["games"]}
    for name in GAMES:
        game, env = games[name], started(name, 3)
        view, observation = env.view("player_0"), env.observe("player_0")
        head, slot = (sum(each["size"] for each in game["observation"][part]) for part in ("head", "slot"))
        assert game["players"] == [2, MAX_PLAYERS[name]]
        assert len(observation["observation"]) == head + 3 * slot
        assert len(observation["action_mask"]) == len(game["actions"])
        assert {key["name"] for key in game["view"]} == set(view)
        assert {option["name"] for option in game["options"]} == set(view["rules"])


def test_a_misspelt_game_gets_a_suggestion():
    outcome = trevite("games", "manacia")
    assert outcome.status == 2
    assert "did you mean 'manaccia'" in outcome.err
