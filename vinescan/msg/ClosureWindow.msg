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

uint32 closure_clusters  # that were measured, each counted once; under three, the rest is NaN
float64 closure_pct
float64 closure_se_pct  # the standard error of that mean
float64 berries_per_cluster  # those in view
float64 berry_diameter_mm
