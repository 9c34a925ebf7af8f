/* Brings the relay, the agent and the collector to a server: this machine's own where they run
 * there, or else those for its architecture in the installation's `servers` folder. */
#pragma once

#include "base/progress.h"
#include "record/ssh/login.h"

/* Logs in, copies the files unless they are there, and leaves the relay waiting for its request. */
WplLogin *wpl_deploy(const WplSshTarget *target, const WplProgress *progress, GError **error);
