"""The two web pages, the audit and the dashboard, with the templates that they share."""
