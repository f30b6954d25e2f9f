import datetime
import functools
import operator


def sentence(body):
    return f"${body}*{functools.reduce(operator.xor, body.encode()):02X}\r\n".encode()


def _degrees_minutes(degrees, digits, hemispheres):
    whole, minutes = divmod(round(abs(degrees) * 60, 7), 60)
    return f"{int(whole):0{digits}d}{minutes:010.7f},{hemispheres[degrees < 0]}"


def epoch(utc_s, latitude, longitude, quality=4, speed_m_s=0.0, course_deg=0.0, with_rmc=True):
    moment = datetime.datetime.fromtimestamp(round(utc_s, 2), datetime.timezone.utc)
    time = moment.strftime("%H%M%S.%f")[:9]
    place = f"{_degrees_minutes(latitude, 2, 'NS')},{_degrees_minutes(longitude, 3, 'EW')}"
    gga = sentence(f"GPGGA,{time},{place},{quality},12,0.8,50.0,M,-30.0,M,,")
    motion = f"{speed_m_s * 3600 / 1852:.3f},{course_deg:.1f}"
    rmc = sentence(f"GPRMC,{time},A,{place},{motion},{moment:%d%m%y},,,D")
    return gga + rmc * with_rmc
