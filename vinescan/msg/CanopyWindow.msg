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

float64 canopy_pct  # leaf cover over the kit's band of height; NaN where that was out of view
float64 gaps  # bare stretches, such as missing vines, whose middle lies here; NaN likewise
float64 gap_length_m  # of this window
