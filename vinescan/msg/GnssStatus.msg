# What NavSatFix cannot say about the fix with the same stamp.
std_msgs/Header header
string mode  # single, dgnss, sbas, rtk_float, rtk_fixed or dead_reckoning
builtin_interfaces/Time utc  # zero until the receiver has sent a date
