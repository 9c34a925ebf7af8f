#pragma once

#include "cli/command.h"
#include "record/options.h"
#include "record/transport.h"

extern const WplCommand wpl_profile_command;
extern const WplCommand wpl_launch_command;
extern const WplCommand wpl_start_command;
extern const WplCommand wpl_stop_command;
extern const WplCommand wpl_cancel_command;
extern const WplCommand wpl_snapshot_command;
extern const WplCommand wpl_sessions_command;
extern const WplCommand wpl_shutdown_command;
extern const WplCommand wpl_fetch_command;
extern const WplCommand wpl_jupyter_command;
extern const WplCommand wpl_doctor_command;
extern const WplCommand wpl_status_command;

/* Reads a command's options and warns of those that are ignored. NULL with no error after --help.
 */
WplRecordOptions *wpl_recording_parse(const WplCommand *command, WplOptionsUse use, char **argv,
                                      GError **error);

/* Follows the capture behind a transport from wpl_ssh_transport_resume() to its end, as `profile`
 * does, and gives an ending: an exit status, or minus the signal to die of. */
int wpl_recording_resume(WplTransport *transport, GError **error);
/* Dies of an ending's signal, or returns its exit status. */
int wpl_recording_end(int ending);

/* Tells of a new report: where it is, and what is missing from it and why. */
gboolean wpl_recording_present(const char *path, gboolean with_stats, GError **error);
/* Says in three lines what it shows. A report that has been moved away since is passed over. */
void wpl_recording_print_digest(const char *path);

/* Does what `warpline doctor` does, for `ssh_host` or, with NULL, this computer. */
int wpl_recording_check_machine(const char *ssh_host, GError **error);
/* Prints the row that `sessions list` has for the session `id`, under its header. */
gboolean wpl_recording_print_session(int id, GError **error);
