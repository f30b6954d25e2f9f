# The kit and the rows. Values shown are the defaults; an unknown key is an error.
# To drive, fill in row_spacing_m, the cameras' serials, and gnss.port or gnss.host.
format: 1

# From row to row. It has no default: set it here, with --row-spacing, or through row lines.
row_spacing_m:

window_length_m: 5.0

# From the row's centre line out to the fruit that the camera sees. Range to the fruit is half the
# row spacing, less this and the camera's offset, so a wide cordon needs a larger number.
fruit_zone_half_width_m: 0.15

canopy:
  # Cover is measured between these heights above the ground. While a camera has no height_m, the
  # band's bottom is taken to be the middle of the fruit that it sees.
  band_m: [1.1, 1.6]
  min_gap_m: 0.75  # a bare stretch this long is a gap

# Your own models, in place of the shipped ones: ONNX files or folders, from this file's folder.
models: []

# Positions are metres from any one point on the vehicle's centre line, such as the rear axle.
antenna: {forward_m: 0.0, left_m: 0.0}

# Each camera looks square out to its side, mounted on end.
cameras:
  left:
    serial:  # twelve digits, on the camera's label
    topic:  # instead of a serial: another driver's raw images, such as /camera/color/image_raw
    rotation_deg: 90  # clockwise, to make the image upright: 0, 90, 180 or 270
    forward_m: 0.0
    left_m: 0.0
    height_m:  # above the ground
    tilt_deg: 0.0  # upwards from level; only canopy takes it into account
    # Along the image's longer side. Only `vinescan import` uses it; 69.4 is the D435i's.
    field_of_view_deg: 69.4
  right:
    serial:
    rotation_deg: 90
    forward_m: 0.0
    left_m: 0.0  # negative when right of the centre line
    height_m:

capture:
  # night: 1000 us, gain 64, 5000 K. day: 300 us, gain 16, 5500 K. closure: 500 us, gain 96, 5000 K.
  preset: night
  resolution:  # 720p, or 1080p with the closure preset
  exposure_us:  # these three override the preset; exposure goes in steps of 100
  gain:
  white_balance_k:
  max_blur_px:  # 6, or 2 with the closure preset; more, from speed and exposure, raises an alert
  latency_s: 0.03  # from mid-exposure until a frame arrives, at its quickest
  depth: false  # also record depth; nothing reads it

gnss:
  port:  # a serial device, such as /dev/serial/by-id/...
  baud: 115200
  host:  # or a TCP host instead
  tcp_port: 55555
  latency_s: 0.03  # from the time of a fix until its first message arrives, at its quickest

lights:
  driver: none  # gpio (header pin numbers) or relay (channels of an LCUS-type USB board)
  port:  # the relay's serial device
  left:
  right:
  buzzer:
  keep_alive_pin:  # a header pin that pulses while a light is on, for an external timer
  mode: auto  # auto (on while surveying), on or off

recording:
  folder: ~/vinescan
  mode: all  # all frames, kept (usable frames only), or results (no images)
  reserve_gb: 5.0  # with less free, images stop and results go on
  split_mb: 1000
