# One stretch of row. A later message replaces an earlier one with the same window_id.
std_msgs/Header header  # stamp of the last frame in the window
string window_id
string block
string row
float64 longitude  # of the middle of the window
float64 latitude
float64 length_m
uint8 sides  # faces of the row that were seen
uint32 frames  # zero withdraws the window
bool simulated

float64 closure_pct  # NaN where berries were too small or blurred to resolve
uint32 closure_readings  # a cluster is read once in each frame that measures it
