"""What the audit's page and the dashboard are made of: templates, styles, the chart."""
