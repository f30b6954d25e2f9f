# A fault that has lasted. It is repeated while it holds, and sent once more when it ends.
std_msgs/Header header  # the fault held until this stamp
builtin_interfaces/Time start
string kind
string side  # empty unless it concerns one camera
string text
bool is_active
bool needs_redrive
