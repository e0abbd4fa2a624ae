---
# One member, one worker, a bastion and Octavia, with no DNS.
{}
