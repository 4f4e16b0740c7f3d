"""What the recipes share. Each recipe's folder links to this one, so that its scripts run as plain files."""
