"""From the download to the gradebook: whose work is whose, the policy, and the files written."""
