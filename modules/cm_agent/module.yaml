name: cm_agent
version: 1.0.0
summary: The agent's own version, settings and schedule.
