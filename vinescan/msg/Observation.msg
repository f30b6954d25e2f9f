# What perception found in one frame, in the pixels of the upright full-size image.
std_msgs/Header header  # the frame's own
uint32 width_px
uint32 height_px
string scout  # name and checksum of each network
string berry_network
string unusable_reason  # empty, or corrupt, shoot, blur, too_dark, glare or no_vine
float32 keep_chance  # the frame filter's, from 0 to 1
uint8[32] canopy_profile_pct  # leaf cover in the frame's middle third, from top to bottom
float32[48] features  # the scout's, pooled over the frame

# One entry per cluster, best first. NaN means not measured.
float32[] boxes_px  # four entries per cluster: x1, y1, x2, y2
float32[] scores
float32[] closures_pct
float32[] berry_counts
float32[] berry_diameters_px
