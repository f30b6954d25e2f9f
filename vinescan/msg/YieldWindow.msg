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

float64 fruit_area_m2_per_m  # both faces together
float64 clusters_per_m
float64 yield_t_ha  # NaN without a calibration
float64 yield_low_t_ha  # with the next, a 90% prediction interval
float64 yield_high_t_ha
string weight_at  # survey or harvest, or empty without a calibration
