# The kit and the rows. Every key may be left out; an unknown key is an error.
format: 1

# From row to row. It has no default: set it here, with --row-spacing, or through row lines.
# row_spacing_m: 3.0

window_length_m: 5.0

# From the row's centre line out to the fruit that the camera sees. Range to the fruit is half the
# row spacing, less this and the camera's offset, so a wide cordon needs a larger number.
fruit_zone_half_width_m: 0.15

# Positions are metres from any one point on the vehicle's centre line, such as the rear axle.
antenna: {forward_m: 0.0, left_m: 0.0}

# Each camera looks square out to its side, with the image upright.
cameras:
  left:
    forward_m: 0.0
    left_m: 0.0
    # Along the image's longer side. Only `vinescan import` uses it; 69.4 is the D435i's.
    field_of_view_deg: 69.4
  right:
    forward_m: 0.0
    left_m: 0.0  # negative when right of the centre line
    field_of_view_deg: 69.4
