"""Sharing a server: limits on connections and time, and workload groups with their queues."""
