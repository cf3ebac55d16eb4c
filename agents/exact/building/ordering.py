"""The order in which subgames are worked: each after those that it leads to, as far as cycles allow."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from trevite.agents.exact.graph import Indices

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class Ordering(NamedTuple):
    """As in `SubgameGraph`."""

    order: Indices
    first_of_component: Indices


def backward_order(first_exit: Indices, next_subgames: Indices, initial_subgames: int) -> Ordering:
    """The strongly connected components, from the end of the game backward.

    Within a component the subgames are in depth-first postorder. Only the exits that close a cycle then lead
    to a later subgame, so one sweep carries a value all the way round.

    :param initial_subgames: how many of the first subgames are starts of a game. They lead to all the others
    """
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    start = len(first_exit) - 1  # one more node, which leads to the starts
    targets = np.append(next_subgames.view(np.int32), np.arange(initial_subgames, dtype=np.int32))
    offsets = np.append(first_exit, len(targets)).astype(np.int32)
    edges = csr_array((np.ones(len(targets), np.int8), targets, offsets), shape=(start + 1, start + 1))
    edges.sum_duplicates()
    count, components = connected_components(edges, connection="strong")
    postorder = _postorder(edges, start)[:-1]

    # A component's last node in postorder comes after those of all the components that it leads to.
    last_in_postorder = np.zeros(count, np.int64)
    np.maximum.at(last_in_postorder, components[postorder], np.arange(start))
    component_ranks = last_in_postorder[components[postorder]]
    order = postorder[component_ranks.argsort(kind="stable")]
    sizes = np.unique(component_ranks, return_counts=True)[1]
    return Ordering(order.astype(np.uint32), np.append(0, sizes).cumsum(dtype=np.uint32))


def _postorder(edges: "csr_array[Any]", start: int) -> Any:
    """SciPy gives only the preorder. The postorder of a tree is the reversed preorder of its mirror image."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import depth_first_order

    preorder, parents = depth_first_order(edges, start)
    # SciPy visits children by rising number, so numbering the nodes against the preorder mirrors the tree.
    nodes = preorder[::-1]
    numbers = nodes.argsort().astype(np.int32)
    children = preorder[1:]
    tree_edges = (numbers[parents[children]], numbers[children])
    mirrored = csr_array((np.ones(len(children)), tree_edges), shape=edges.shape)
    mirrored.sort_indices()
    return nodes[depth_first_order(mirrored, numbers[start], return_predecessors=False)][::-1]
