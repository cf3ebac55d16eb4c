"""Plain, slow referees, written from the rules apart from the engine, and sharing no code with it.

A referee is told only what chance decided (which card came, who lost a lot), checks that chance could
have decided so, and works out everything else.
"""

from referees.giardino_fiorito import GiardinoReferee
from referees.manaccia import ManacciaReferee
from referees.salta_cavallo import SaltaReferee
from referees.stop import StopReferee

REFEREES = {
    "stop": StopReferee,
    "giardino_fiorito": GiardinoReferee,
    "salta_cavallo": SaltaReferee,
    "manaccia": ManacciaReferee,
}
