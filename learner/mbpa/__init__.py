"""The parts of MbPA++ (d'Autume et al. 2019) that classification and QA share."""
