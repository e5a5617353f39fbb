"""Data-driven generalisation after De Mol et al.: from a few known records to all of a list."""

from scrapy_robustwrap.alignment.clusters import Cluster, cluster_nodes
from scrapy_robustwrap.alignment.levels import Known
from scrapy_robustwrap.alignment.peers import Peers, find_peers
from scrapy_robustwrap.alignment.routes import markup_of

__all__ = ["Cluster", "Known", "Peers", "cluster_nodes", "find_peers", "markup_of"]
