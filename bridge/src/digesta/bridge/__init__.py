"""The estimator on an MQTT bus: messages, the store, the node and its metrics."""
