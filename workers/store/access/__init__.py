"""Who may do what, and who did: keys, sessions, projects and the audit log."""
